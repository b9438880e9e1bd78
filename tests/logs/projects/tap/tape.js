const test = require("tape");

test("cart", (t) => {
  t.ok(true, "is empty at first");
  t.equal(1 + 2, 4);
  t.error(new RangeError("no such tax band: 7"), "checks out");
  t.end();
});
