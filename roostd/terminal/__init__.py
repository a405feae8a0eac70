"""PTYs and what runs in them: the keeper, the pump, screens, shells and processes."""
