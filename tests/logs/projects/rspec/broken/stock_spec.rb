RSpec.describe Warehouse
