# Offers Budget.pm and Guard.pm to the kit, over the protocol of docs/protocol.md:
#
#     pytest flowbudget/ --flowbudget-impl='cmd:perl examples/perl/child.pl'
use strict;
use warnings;

use B ();
use FindBin;
use JSON::PP;
use Math::BigFloat;
use Scalar::Util qw(blessed refaddr);

use lib $FindBin::Bin;
use Budget;
use Guard;

# The mapping: what the kit asks for, in terms of the two modules.

my %MEMBERS = (
    create_budget       => sub { Budget->new(%{ $_[0] }) },
    create_token_budget => sub { Budget->for_tokens(%{ $_[0] }) },
    create_controller   => sub { Budget::Controller->new },
    create_guard        => sub { Guard->new(%{ $_[0] }) },
);

my %CLASSES = (
    'Budget' => {
        methods => [qw(start consume clear)],
        fields  => [qw(max consumed remaining exhausted signal id)],
    },
    'Budget::Controller' => { methods => ['abort'], fields => ['signal'] },
    'Budget::Signal'     => { methods => ['add_listener'], fields => [qw(aborted reason)] },
    'Guard'              => { methods => [qw(allows charge spent)], fields => [] },
);

# Methods and fields that do not cross as they are. The rest go to the method of the same name.
my %ADAPTED = (
    exhausted => sub { boolean($_[0]->exhausted) },
    aborted   => sub { boolean($_[0]->aborted) },
    reason    => sub { my $why = $_[0]->reason; is_error($why) ? { '$error' => $why } : $why },
    allows    => sub { boolean($_[0]->allows($_[1])) },
    charge    => sub { $_[0]->charge(@{ $_[1] }{qw(model tokens_input tokens_output)}) },
    spent     => sub { +{ dollars => decimal('%.6f', $_[0]->dollars), tokens => $_[0]->tokens } },
);

sub boolean  { $_[0] ? JSON::PP::true : JSON::PP::false }
sub decimal  { Math::BigFloat->new(sprintf $_[0], $_[1]) }
sub is_error { ref $_[0] eq 'HASH' && defined $_[0]{name} }

sub invoke {
    my ($object, $name, @args) = @_;
    my $method = $ADAPTED{$name} // $name;
    return scalar $object->$method(@args);
}

# Values. An object's number is its address, which is its own for as long as %objects holds it.

my %objects;

sub from_wire {
    my ($value) = @_;
    return [map { from_wire($_) } @$value] if ref $value eq 'ARRAY';
    return $value unless ref $value eq 'HASH';
    return 0 + $value->{'$number'}         if exists $value->{'$number'};
    return $value->{'$error'}              if exists $value->{'$error'};
    return $objects{ $value->{'$object'} } if exists $value->{'$object'};
    return sub { call_kit($value->{'$function'}, @_) } if exists $value->{'$function'};
    return { map { $_ => from_wire($value->{$_}) } keys %$value };
}

sub to_wire {
    my ($value) = @_;
    return [map { to_wire($_) } @$value]                        if ref $value eq 'ARRAY';
    return { map { $_ => to_wire($value->{$_}) } keys %$value } if ref $value eq 'HASH';
    if (blessed $value && $CLASSES{ ref $value }) {
        $objects{ refaddr $value } = $value;
        return { '$object' => refaddr $value, %{ $CLASSES{ ref $value } } };
    }
    return $value unless B::svref_2object(\$value)->FLAGS & (B::SVf_IOK | B::SVf_NOK);
    return { '$number' => 'NaN' }                        if $value != $value;
    return { '$number' => "$value" =~ s/Inf/Infinity/r } if abs($value) == 9**9**9;

    # Perl prints 15 digits of a float, and it takes 17 to read the same float back.
    my $number = decimal($value == int $value && abs($value) < 2**63 ? '%d' : '%.17g', $value);
    return abs($value) < 2**53 ? $number : { '$number' => "$number" };
}

# Messages.

my $encoder = JSON::PP->new->utf8->allow_bignum;
my $last_id = 0;

sub send_message { print $encoder->encode({@_}), "\n" }

sub call_kit {
    my ($function, @args) = @_;
    my $id = ++$last_id;
    send_message(type => 'call', id => $id, function => $function, args => to_wire(\@args));
    my $answer = serve();
    die $answer->{error} if $answer->{type} eq 'error';
    return from_wire($answer->{value});
}

sub perform {
    my ($request) = @_;
    my ($type, $object, $method) = @$request{qw(type object method)};
    return [map { invoke($objects{ $_->[0] }, $_->[1]) } @{ $request->{fields} }] if $type eq 'get';
    die { name => 'TypeError', message => "$request->{field} is read-only" } if $type eq 'set';
    my @args = @{ from_wire($request->{args}) };
    return defined $object ? invoke($objects{$object}, $method, @args) : $MEMBERS{$method}->(@args);
}

# Serve requests until an answer comes. Calls nest, so it is the answer to the innermost one.
sub serve {
    while (defined(my $line = <STDIN>)) {
        my $message = decode_json($line);
        my ($type, $id) = @$message{qw(type id)};
        return $message if $type eq 'result' || $type eq 'error';
        if ($type eq 'forget') {
            %objects = ();
        }
        elsif (my $result = eval { [to_wire(perform($message))] }) {
            send_message(type => 'result', id => $id, value => $result->[0]);
        }
        else {
            my $error = is_error($@) ? $@ : { name => 'Error', message => "$@" };
            send_message(type => 'error', id => $id, error => $error);
        }
    }
    exit;
}

$| = 1;
send_message(
    type           => 'hello',
    protocol       => 1,
    members        => [sort keys %MEMBERS],
    unsupported    => [qw(wallclock day clock restart)],
    prices         => \%Guard::PRICES,
    refusal_errors => ['MissingPrice'],
);
serve();
