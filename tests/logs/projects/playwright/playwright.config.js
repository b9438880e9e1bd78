module.exports = {
  retries: 1,
  workers: 1,
  expect: { timeout: 200 },
  projects: [{ name: "chromium" }],
  use: { launchOptions: { executablePath: process.env.CHROMIUM } },
};
