def checkout
  Integer("seven")
rescue ArgumentError
  raise "checkout failed"
end

RSpec.describe "Cart" do
  it("is empty at first") { expect([]).to be_empty }
  it "adds up" do
    expect(1 + 2).to eq(4)
  end
  it("checks out") { checkout }
  it "gives discounts" do
    pending "not yet"
    expect(0).to eq(10)
  end
  it "has a receipt", :aggregate_failures do
    expect("").to include("total")
    expect(nil).to be_truthy
  end
  %w[EUR].each do |currency|
    it("takes #{currency}") { {}.fetch(currency) }
  end
end
