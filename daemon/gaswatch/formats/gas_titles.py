"""The gases that have alarms, as people know them."""

GAS_TITLES = {"ch4": "Methane", "co": "CO"}
