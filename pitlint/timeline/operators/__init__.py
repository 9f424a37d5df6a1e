"""Tables, joins, groups, windows and unions: how each changes what a value depends on."""
