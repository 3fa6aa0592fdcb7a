"""A model as the text of a file in another language."""

from ladle.errors import check_choice, require, setting
from ladle.model.model import RuleModel

# Each language's title, and its file's ending.
EXPORTS = {"sql": ("SQL", ".sql"), "python": ("Python", ".py"), "pmml": ("PMML", ".pmml")}


def exported(
    model: RuleModel,
    to: str,
    table: str = "data",
    dialect: str = "postgres",
    prefix: str | None = None,
    rules: bool = False,
    reasons: bool = False,
) -> str:
    check_choice("to", to, EXPORTS)
    if to == "sql":
        return model.to_sql(table, dialect, prefix, rules=rules, reasons=reasons) + ";\n"
    unused = {"rules": rules} | ({"reasons": reasons, "prefix": prefix is not None} if to == "python" else {})
    for name, is_given in unused.items():
        advice = "Leave it out, or export to SQL."
        require(not is_given, f"{EXPORTS[to][0]} is written without {setting(name)}. {advice}")
    return model.to_pmml(prefix, reasons=reasons) if to == "pmml" else model.to_python()
