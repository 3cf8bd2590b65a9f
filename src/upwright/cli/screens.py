"""Results in words and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upwright.cli.output import percent, points
from upwright.core.budget import Spend
from upwright.core.identity import short
from upwright.core.text import counted, one_line
from upwright.core.version import SKILLS
from upwright.search.certificate import Certificate
from upwright.search.plan import Plan
from upwright.search.watcher import Round

if TYPE_CHECKING:
    from upwright.api.evolve import Evolved
    from upwright.api.measure import Evaluation

ROUND_HEADINGS = "  # role    decision     gain score runs  edit"


def spend_text(spend: Spend, cap: int | None = None) -> str:
    rollouts = f"{spend.rollouts:,.0f}{f' of {cap:,}' if cap else ''} rollouts"
    dollars = f", ${spend.dollars:.{2 if spend.dollars >= 0.1 else 4}f}" if spend.dollars else ""
    minutes, seconds = divmod(round(spend.seconds), 60)
    return f"{rollouts}{dollars}, {minutes}:{seconds:02}"


def plan_lines(plan: Plan) -> Iterator[str]:
    budget = plan.budget
    if plan.resumed:
        yield "Resuming the interrupted run. What it stored is not paid for again."
    yield f"Tasks:  {plan.examples:,} examples, {plan.search:,} search, {plan.holdout:,} holdout"
    caps = [
        f"{cap:,g} {name}"
        for name in ("rollouts", "proposals", "dollars", "minutes")
        if (cap := getattr(budget, name)) is not None
    ]
    guess = (
        "price unknown"
        if plan.dollars is None
        else f"very roughly ${max(plan.dollars, 0.01):.2f} for rollouts"
    )
    yield f"Budget: at most {', '.join(caps)} ({'no charge' if plan.dollars == 0 else guess})"
    if smallest := plan.smallest_gain:
        yield (
            f"Gate:   attempt {plan.attempt}, on {plan.pairs} sealed tasks. The smallest gain that "
            f"it can prove is {100 * smallest:.1f} points, more if some tasks are lost."
        )
        if plan.unused:
            yield f"        With more rollouts it could use {plan.pairs + plan.unused}."


def round_line(done: Round) -> str:
    note = f" ({done.note})" if done.note else ""
    gain = f"{round(100 * done.gain):+}" if done.decision in ("accepted", "dismissed") else ""
    figures = f"{gain:>4} {done.score:5.0%} {done.rollouts:4}"
    return f"{done.number:3} {done.role:7} {done.decision:12} {figures}  {done.summary}{note}"


def certificate_lines(certificate: Certificate) -> Iterator[str]:
    yield f"Verdict: {certificate.verdict}"
    yield certificate.reason
    if certificate.pairs:
        low, high = certificate.interval
        yield ""
        share = certificate.claim.share
        part = f", on the {share:.0%} of tasks that the change can touch" * (share < 1)
        yield f"  Score    {percent(certificate.before)} -> {percent(certificate.after)}{part}"
        yield (
            f"  Gain     {points(certificate.gain)} points{' over all tasks' * (share < 1)}; "
            f"{100 - 200 * certificate.level:.3g}% interval {points(low)} to {points(high)}"
        )
    costs = [(p.cost_before, p.cost_after) for p in certificate.pairs]
    if whole := [(b, a) for b, a in costs if b is not None and a is not None and b + a]:
        before, after = (sum(side) / len(costs) for side in zip(*whole, strict=True))
        yield f"  Tokens   {before:,.0f} -> {after:,.0f} a task"
    if certificate.saving is not None:
        yield f"  Saving   {percent(certificate.saving)} of the cost"
    if certificate.by_tag:
        tags = sorted(certificate.by_tag.items(), key=lambda tag: tag[1])[:8]
        yield "  By tag   " + ", ".join(f"{tag} {points(gain)}" for tag, gain in tags)


def certificate_json(certificate: Certificate, spent: Spend, path: Path | None) -> dict[str, Any]:
    fields = asdict(certificate)
    left_out = ("claim", "spent", "format")
    return {
        **{name: value for name, value in fields.items() if name not in left_out},
        "pairs": len(certificate.pairs),
        "share": certificate.claim.share,
        "model_checked": certificate.claim.model_checked,
        "versions": {"before": certificate.claim.before, "after": certificate.claim.after},
        **asdict(spent),
        "certificate": path,
    }


def settling_lines(certificate: Certificate, *, finished: bool = False) -> Iterator[str]:
    if certificate.pairs and certificate.verdict == "inconclusive":
        if certificate.missing and not finished:
            yield "Running again fills in the missing outcomes, within the same attempt."
        elif certificate.more_tasks:
            yield f"About {certificate.more_tasks:,} more sealed tasks would settle it."
        else:
            yield "The two are so close that more tasks are unlikely to settle it."


def evolved_lines(evolved: Evolved) -> Iterator[str]:
    improved = evolved.improved
    certificate, best = improved.certificate, short(improved.best.id)
    place = evolved.place
    agent = place if place == "agent/" else "Your agent"
    yield ""
    yield from certificate_lines(certificate)
    if evolved.baseline is not None:
        yield f"  No model {percent(evolved.baseline)}, by copying the nearest example's answer"
    yield f"  Spent    {spend_text(evolved.spent)}"
    yield ""
    if evolved.promoted:
        files = ", ".join(improved.champion.changed_files(improved.best))
        yield f"Changed in agent/: {files}" if place == "agent/" else f"Changed: {files}"
        yield from (
            f"  - {done.summary}" for done in improved.rounds if done.decision == "accepted"
        )
        yield ""
        yield "Next:"
        yield "  upwright diff        see the change"
        if SKILLS in files and place == "agent/":
            yield "  upwright export      give its skills to other agents"
        yield '  upwright run "TEXT"  use the agent'
        yield "  upwright verify      check the certificate"
        yield "  upwright report      write it up for a colleague"
        yield "  upwright rollback    undo it"
        for name, value in evolved.unsaved.items():
            yield f"upwright.toml has another {name}. The proof is for {value!r}: set that there."
        yield f"Commit {place}, upwright.toml and upwright.proofs, or make a branch of them"
        yield "with `upwright export --branch`."
    elif certificate.verdict == "better":
        yield f"{agent} was edited during the run, so it was left alone."
        yield f"Next: `upwright diff {best}` shows the proven version, and"
        yield f"`upwright promote {best}` applies it."
    elif certificate.verdict == "broken":
        again = "start afresh" if improved.finished else "resume"
        yield f"{agent} is unchanged. Fix the cause, and run the same command to {again}."
    else:
        yield f"{agent} is unchanged."
        yield from settling_lines(certificate, finished=improved.finished)
        if improved.best != improved.champion:
            yield f"Next: `upwright diff {best}` shows the search's favourite, and"
            yield f"`upwright promote {best} --unproven` applies it without a proof."
        elif improved.never_began:
            yield "To search all the same, without a proof, give --unproven."
        elif "ran out" in certificate.reason:
            yield "Next: give a larger budget, or a capable model as --proposer."
        elif improved.rounds:
            yield "Next: give more tasks, or a capable model as --proposer."


def evolved_json(evolved: Evolved) -> dict[str, Any]:
    improved = evolved.improved
    return {
        **certificate_json(improved.certificate, evolved.spent, evolved.certificate_path),
        "promoted": evolved.promoted,
        "best": improved.best.id,
        "baseline": evolved.baseline,
        "rounds": improved.rounds,
    }


def evaluation_lines(evaluation: Evaluation, *, every_failure: bool) -> Iterator[str]:
    failed = [each for each in evaluation.details if each["score"] < 1]
    for each in failed if every_failure else failed[:3]:
        yield f"{each['failure']}: {one_line(each.get('name') or each['input'], 90)}"
        for name in ("output", "answer", "feedback"):
            if each[name]:
                yield f"  {name:9}{one_line(each[name], 160)}"
        yield ""
    version = short(evaluation.version)
    scored = evaluation.tasks - evaluation.unverified - evaluation.not_run
    yield f"Score {percent(evaluation.score)} on {counted(scored, 'task')}, version {version}"
    for name, split in evaluation.splits.items():
        yield f"  {name:9}{percent(split['score']):>7} of {split['tasks']:,}"
    if evaluation.failures:
        yield "Failures: " + ", ".join(f"{n} {kind}" for kind, n in evaluation.failures.items())
    if evaluation.unverified:
        yield f"{evaluation.unverified} more were unverified. Running again fills them in."
    if evaluation.not_run:
        yield f"{evaluation.not_run:,} more were not run: {evaluation.stopped}."
    yield f"Spent {spend_text(evaluation.spent)}"
