import { beforeEach, describe, expect, test } from "vitest";

function checkout() {
  throw new Error("checkout failed", { cause: new RangeError("no such tax band: 7") });
}

describe("cart", () => {
  test("is empty at first", () => {});
  test("adds up", () => {
    expect(1 + 2).toBe(4);
  });
  test("checks out", () => checkout());
  test("waits for stock", () => new Promise(() => {}), 20);
});

describe("stock", () => {
  beforeEach(() => {
    throw new TypeError("no warehouse");
  });
  test("is counted", () => {});
  test("is reserved", () => {});
});
