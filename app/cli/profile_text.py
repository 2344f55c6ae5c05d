"""Profiles, for the terminal."""

import json
from typing import Any

from earlyvote.review.profiles import Profile, differences
from earlyvote.review.version_record import VersionRecord
from earlyvote.words import counted, moment, one_line, printable, table


def saved_text(profile: Profile) -> str:
    return printable(
        f"{profile.name} is at version {profile.version}: {_settings(profile)}. "
        f"New jobs use it with --profile {profile.name}"
    )


def versions_text(versions: list[Profile]) -> str:
    if not versions:
        return "There are no profiles yet. Make one with: earlyvote profile set NAME --model M"
    rows = [
        [each.label, _certified(each), moment(each.created_at), each.author, _settings(each), each.note or ""]
        for each in versions
    ]
    return table([["PROFILE", "CERTIFIED", "SAVED", "BY", "SETTINGS", "NOTE"], *rows])


def profile_text(record: VersionRecord) -> str:
    traffic = record.traffic
    lines = [
        record.label,
        *(f"  {name}: {_value(value)}" for name, value in record.settings.items()),
        "",
        f"{counted(traffic.questions, 'question')} in {counted(traffic.jobs, 'job')}, "
        f"at {traffic.mean_samples:.2f} samples each."
        if traffic.questions
        else "It has answered no question yet.",
        record.audits.verdict,
        *(f"Drift: {flag.detail}" for flag in record.drift if flag.drifting),
    ]
    return printable("\n".join(lines))


def comparison_text(left: VersionRecord, right: VersionRecord) -> str:
    settings = [
        [name, *(one_line(_value(value), 50) for value in pair)]
        for name, pair in differences(left, right).items()
    ]
    ours, theirs = _figures(left), _figures(right)
    return table(
        [["", left.label, right.label], *settings, *([name, ours[name], theirs[name]] for name in ours)]
    )


def _figures(record: VersionRecord) -> dict[str, str]:
    traffic, audits = record.traffic, record.audits
    return {
        "Certified": _certified(record),
        "Questions": f"{traffic.questions:,}",
        "Samples a question": f"{traffic.mean_samples:.2f}" if traffic.questions else "-",
        "Changed by audits": f"{audits.changed:,} of {audits.audited:,}",
        "95% bound": f"{audits.upper_bound:.1%}" if audits.audited else "-",
        "Unfinished audits": f"{audits.unfinished:,}",
    }


def _certified(profile: Profile) -> str:
    return "no" if profile.certified is None else f"{profile.certified * 100:g}%"


def _settings(profile: Profile) -> str:
    shown = (f"{name} {one_line(_value(value), 24)}" for name, value in profile.settings.items())
    return ", ".join(shown) or "the defaults"


def _value(value: Any) -> str:
    if value is None:
        return "(default)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
