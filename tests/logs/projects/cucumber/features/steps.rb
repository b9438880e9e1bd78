Given("a cart") { @cart = {} }
When("I pay") { @cart.fetch(:vat) }
