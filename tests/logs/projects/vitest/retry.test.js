import { expect, test } from "vitest";

let calls = 0;

test("settles", { retry: 1 }, () => {
  expect(++calls).toBe(2);
});
test("never settles", { retry: 1 }, () => {
  expect("open").toBe("paid");
});
