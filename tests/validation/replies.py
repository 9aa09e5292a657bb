"""Reading the validator's reply."""


def codes(reply):
    return [error["code"] for error in reply["errors"]]


def warning_codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def verdict(reply):
    """Whether the subjects are honest, and their level."""
    return reply["result"]["honest"], reply["result"]["level"]


def with_status(reply, status):
    """The details of the checks that have this status, by name."""
    return {
        each["name"]: each.get("detail") for each in reply["result"]["checks"] if each["status"] == status
    }
