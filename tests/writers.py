"""Writing results that no model has made."""

from multicap import Caption, UserError
from multicap.writing.outputs import Writer


def said(path, caption, lang="en", **more):
    return Caption(path, lang, caption, [], [], None, **more)


def written(outputs, *results, facts=None):
    """Returns what the user is told."""
    langs = [result.lang for result in results if isinstance(result, Caption)]
    writer = Writer(outputs, list(dict.fromkeys(langs)), facts)
    report = writer.write(results, len(results))
    if writer.faults:
        raise UserError("\n".join(writer.faults))
    return "\n".join(report)
