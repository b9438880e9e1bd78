package shop;

class Price {
    int gross() {
        return net + 1;
    }
}
