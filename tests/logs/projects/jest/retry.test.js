jest.retryTimes(1, { logErrorsBeforeRetry: true });
let calls = 0;

test("settles", () => {
  expect(++calls).toBe(2);
});
test("never settles", () => {
  expect("open").toBe("paid");
});
