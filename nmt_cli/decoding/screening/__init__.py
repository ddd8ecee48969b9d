"""Makes the screen that spares the int8 search most of the output layer."""
