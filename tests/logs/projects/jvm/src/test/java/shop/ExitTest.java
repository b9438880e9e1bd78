package shop;

import org.junit.Test;

public class ExitTest {
    @Test
    public void halts() {
        Runtime.getRuntime().halt(3);
    }
}
