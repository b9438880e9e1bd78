const assert = require("assert");

function checkout() {
  throw new Error("checkout failed", { cause: new RangeError("no such tax band: 7") });
}

describe("cart", () => {
  it("is empty at first", () => {});
  it("adds up", () => assert.strictEqual(1 + 2, 4));
  describe("with tax:", () => {
    it("checks out", () => checkout());
  });
  it("waits for stock", function (done) {
    this.timeout(20);
  });
});

describe("stock", () => {
  before(() => {
    throw new TypeError("no warehouse");
  });
  it("is counted", () => {});
});
