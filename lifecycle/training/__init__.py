"""When lessons are set, which ticks they replay, and which core works them."""
