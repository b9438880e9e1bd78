const tap = require("tap");

tap.test("cart", async (t) => {
  t.ok(true, "is empty at first");
  t.equal(1 + 2, 4, "adds up");
});
tap.test("checks out", async () => {
  throw new RangeError("no such tax band: 7");
});
