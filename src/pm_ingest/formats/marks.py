"""How people write yes and no in a column such as `exclude`, in lower case."""

YES_MARKS = {"yes", "y", "true", "t", "1", "x", "exclude", "excluded", "drop", "✓", "✔", "√"}
YES_MARKS |= {"是", "排除", "剔除", "ja", "wahr", "oui", "vrai", "si", "sí", "verdadero"}
NO_MARKS = {"no", "n", "false", "f", "0", "keep", "include", "included", "ok", "none"}
NO_MARKS |= {"否", "不", "保留", "nein", "falsch", "non", "faux", "falso"}
