function checkout() {
  throw new Error("checkout failed", { cause: new RangeError("no such tax band: 7") });
}

describe("cart", () => {
  test("is empty at first", () => console.log("Error: only a log line"));
  test("adds up", () => {
    expect(1 + 2).toBe(4);
  });
  test("checks out", () => checkout());
  test("waits for stock", () => new Promise(() => {}), 20);
  test.each([1, 2])("has a twin", (n) => expect([n]).toEqual([]));
});
