# A tally: a running total against a ceiling, with a signal that fires at the ceiling.
# Errors are hashes with a name and a message.
use strict;
use warnings;

package Budget::Signal;

sub new     { bless { aborted => 0, listeners => [] }, shift }
sub aborted { $_[0]{aborted} }
sub reason  { $_[0]{reason} }

sub add_listener {
    my ($self, $listener) = @_;
    push @{ $self->{listeners} }, $listener unless $self->{aborted};
    return;
}

sub _fire {
    my ($self, $reason) = @_;
    return if $self->{aborted};
    $self->{aborted} = 1;
    $self->{reason}  = $reason;
    for my $listener (splice @{ $self->{listeners} }) {
        local $@;
        eval { $listener->(); 1 } or warn "a listener failed\n";    # The others still run.
    }
    return;
}

package Budget::Controller;

sub new    { bless { signal => Budget::Signal->new }, shift }
sub signal { $_[0]{signal} }

sub abort {
    my ($self, $reason) = @_;
    $self->{signal}->_fire($reason // { name => 'AbortError', message => 'aborted' });
    return;
}

package Budget;

use B            ();
use List::Util   ();
use POSIX        ();
use Scalar::Util ();

sub new {
    my ($class, %options) = @_;
    my ($max, $consume, $id, $parent) = @options{qw(max consume id signal)};
    _fail(TypeError => 'consume must be a function') unless ref $consume eq 'CODE';
    _fail(RangeError => 'max must be finite and not negative')
        unless _is_amount($max) && POSIX::isfinite($max);
    my $self = bless {
        max      => $max,
        extract  => $consume,
        id       => _is_string($id) ? $id : _uuid(),
        parent   => $parent,
        consumed => 0,
    }, $class;
    $self->_renew;

    # One listener for the budget's whole life, so start() leaves nothing behind on the parent.
    $parent->add_listener(sub { $self->_settle }) if $parent;
    return $self;
}

sub for_tokens {
    my ($class, %options) = @_;
    my $scope = $options{scope} // 'completion';
    _fail(RangeError => "unknown scope: $scope") unless $scope =~ /\A(?:prompt|completion|total)\z/;
    return $class->new(%options, consume => sub { $_[0]{$scope} });
}

sub id        { $_[0]{id} }
sub max       { $_[0]{max} }
sub signal    { $_[0]{signal} }
sub consumed  { $_[0]{consumed} }
sub remaining { List::Util::max(0, $_[0]{max} - $_[0]{consumed}) }
sub exhausted { $_[0]{consumed} >= $_[0]{max} }

sub start {
    my ($self) = @_;
    $self->_renew;
    $self->_settle;
    return;
}

sub consume {
    my ($self, $value) = @_;
    my $amount = $self->{extract}->($value);
    _fail(RangeError => 'a charge must be a number and not negative') unless _is_amount($amount);
    $self->{consumed} += $amount;
    $self->_settle;
    return;
}

sub clear {
    my ($self) = @_;
    $self->{consumed} = 0;
    $self->_renew;
    return;
}

sub _renew {
    my ($self) = @_;
    $self->{signal} = Budget::Signal->new;
    $self->_settle if $self->{parent} && $self->{parent}->aborted;
}

# Fire the current signal if there is cause. The parent's reason wins.
sub _settle {
    my ($self) = @_;
    my ($signal, $parent) = @$self{qw(signal parent)};
    return $signal->_fire($parent->reason) if $parent && $parent->aborted;
    $signal->_fire({ name => 'AbortError', message => 'budget exhausted' }) if $self->exhausted;
}

sub _fail      { die { name => $_[0], message => $_[1] } }
sub _is_amount { !ref $_[0] && Scalar::Util::looks_like_number($_[0]) && $_[0] >= 0 }   # Not NaN.
sub _is_string { B::svref_2object(\$_[0])->FLAGS & B::SVf_POK }

sub _uuid {
    my @words = map { int rand 0x10000 } 1 .. 8;
    $words[3] = $words[3] & 0x0fff | 0x4000;
    $words[4] = $words[4] & 0x3fff | 0x8000;
    return sprintf '%04x%04x-%04x-%04x-%04x-%04x%04x%04x', @words;
}

1;
