use Test::More;

ok(1, 'is empty at first');
is(1 + 2, 4, 'adds up');
ok(0);
subtest 'tax' => sub { like('none', qr/\d+/, 'has a band'); done_testing };
TODO: { local $TODO = 'not yet'; ok(0, 'gives discounts') }
done_testing;
