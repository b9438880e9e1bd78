Feature: Cart

  Scenario: An empty cart
    Given a cart

  Scenario: Checking out
    Given a cart
    When I pay
