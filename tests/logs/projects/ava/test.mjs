import test from "ava";

test("is empty at first", (t) => t.pass());
test("adds up", (t) => t.is(1 + 2, 4));
test("checks out", () => {
  throw new RangeError("no such tax band: 7");
});
