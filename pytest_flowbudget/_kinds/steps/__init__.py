"""What flows and guards share: scenarios of steps, the world, blame and shrinking."""
