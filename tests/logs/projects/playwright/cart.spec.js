const { expect, test } = require("@playwright/test");

test.describe("cart", () => {
  test("is empty at first", () => {});
  test("shows the total", async ({ page }) => {
    await page.setContent("<h1>3</h1>");
    await expect(page.locator("h1")).toHaveText("4");
  });
  test("settles", ({}, { retry }) => {
    expect(retry).toBe(1);
  });
  test("checks out", async ({ page }) => {
    await test.step("pay", () => page.click("#pay", { timeout: 200 }));
  });
});
