"""What flows and guards share: scenarios of steps, the world, diagnosis and shrinking."""
