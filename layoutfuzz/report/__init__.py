"""What people and CI systems read: the terminal, JSON and JUnit."""
