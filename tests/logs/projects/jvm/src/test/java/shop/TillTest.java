package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TillTest {
    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void givesChange(int coins) {
        assertEquals(2, coins);
    }

    @Nested
    class WhenClosed {
        @Test
        void refuses() {
            throw new IllegalStateException("the till is locked");
        }
    }
}
