const { Given, When } = require("@cucumber/cucumber");

Given("a cart", () => {});
When("I pay", () => {
  throw new RangeError("no such tax band: 7");
});
