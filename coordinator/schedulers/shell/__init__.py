"""No queue: the coordinator starts each job itself, here or through a launcher such as ssh."""
