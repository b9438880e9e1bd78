module.exports = (config) =>
  config.set({
    frameworks: ["jasmine"],
    files: ["cart.js"],
    client: { jasmine: { random: false } },
    plugins: ["jasmine", "chrome-launcher", "mocha-reporter", "spec-reporter"].map((name) =>
      require(`karma-${name}`),
    ),
    browsers: ["Headless"],
    customLaunchers: {
      Headless: { base: "ChromeHeadless", flags: process.getuid() === 0 ? ["--no-sandbox"] : [] },
    },
    listenAddress: "127.0.0.1",
    hostname: "127.0.0.1",
    singleRun: true,
  });
