# A limit on one run's dollars and tokens. Money is kept in whole microdollars, so sums are exact.
# Errors are hashes with a name and a message.
package Guard;

use strict;
use warnings;

# Input and output prices: dollars per million tokens, which is also microdollars per token.
our %PRICES = (
    'claude-sonnet-4-6' => [3, 15],
    'claude-opus-4-7'   => [5, 25],
    'codex-medium'      => [2, 8],
    'codex-large'       => [5, 20],
);

sub new {
    my ($class, %limit) = @_;
    _check($_) for grep { defined } @limit{qw(dollars tokens)};
    my %max = (tokens => $limit{tokens});
    $max{micros} = sprintf '%.0f', $limit{dollars} * 1e6 if defined $limit{dollars};
    return bless { max => \%max, micros => 0, tokens => 0 }, $class;
}

# Whether a step may start. A total equal to its limit goes on. A free step has no model.
sub allows {
    my ($self, $model) = @_;
    _price($model) if defined $model;
    my $max = $self->{max};
    return !grep { defined $max->{$_} && $self->{$_} > $max->{$_} } qw(micros tokens);
}

sub charge {
    my ($self, $model, $input, $output) = @_;
    _check($_) for $input, $output;
    return unless $input || $output;
    my ($input_price, $output_price) = _price($model);
    $self->{micros} += $input * $input_price + $output * $output_price;
    $self->{tokens} += $input + $output;
    return;
}

sub dollars { $_[0]{micros} / 1e6 }
sub tokens  { $_[0]{tokens} }

# NaN fails every comparison, so it is rejected too.
sub _check {
    my ($amount) = @_;
    return if $amount >= 0 && $amount < 9**9**9;
    die { name => 'RangeError', message => "$amount is no amount" };
}

sub _price {
    my $model = shift // '';
    return @{ $PRICES{$model} // die { name => 'MissingPrice', message => "no price: $model" } };
}

1;
