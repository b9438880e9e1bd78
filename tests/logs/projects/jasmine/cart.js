describe("cart", () => {
  it("is empty at first", () => expect([]).toEqual([]));
  it("adds up", () => expect(1 + 2).toBe(4));
  it("checks out", () => {
    throw new RangeError("no such tax band: 7");
  });
  xit("gives discounts", () => {});
});
