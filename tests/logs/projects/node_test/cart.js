const assert = require("node:assert");
const { describe, it, test } = require("node:test");

function checkout() {
  throw new Error("checkout failed", { cause: new RangeError("no such tax band: 7") });
}

describe("cart", () => {
  it("is empty at first", () => {});
  it("adds up", () => assert.strictEqual(1 + 2, 4));
  it("checks out", () => checkout());
  it("gives discounts", { todo: true }, () => assert.fail("not yet"));
});

test("stock", async (t) => {
  await t.test("arrives", { timeout: 20 }, () => new Promise((done) => setTimeout(done, 200)));
});
