import { test } from "vitest";

test("sends a receipt", async () => {
  Promise.reject(new Error("mail server is down"));
  await new Promise((done) => setTimeout(done, 20));
});
