package shop;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.io.File;
import java.io.IOException;
import org.junit.Test;

public class CartTest {
    @Test
    public void passes() {
        new IOException("expected").printStackTrace();
    }

    @Test
    public void addsUp() {
        assertEquals("items in the cart", 4, 3);
    }

    @Test
    public void pays() {
        try {
            charge();
        } catch (IOException cause) {
            throw new IllegalStateException("checkout failed", cause);
        }
    }

    @Test
    public void warmsUp() {
        assertFalse("the cache is cold", new File("warm").mkdir());
    }

    private void charge() throws IOException {
        throw new IOException("card declined\nby the bank");
    }
}
