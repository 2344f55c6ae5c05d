import json

from benchmarks import fields


def test_voting_by_field_gets_whole_invoices_right_though_few_samples_are(site, model):
    model.script = fields.extractor(fields.RIGHT)
    ran = site.run(fields.invoices(200), *fields.BY_FIELD, "--json", "--audit", "0.1")
    assert fields.wholly_right(ran) == ran.summary["accuracy"]["voted"] >= fields.TARGET
    assert ran.summary["accuracy"]["single"] < 0.55
    assert ran.summary["audits"]["audited"] > 5 > ran.summary["audits"]["changed"]


def test_a_thousand_easy_invoices_with_identical_samples_do_not_pause_the_job(site, model):
    model.script = fields.extractor(right=1)
    ran = site.run(fields.invoices(1000), *fields.BY_FIELD)
    assert ran.code == 0, ran.err
    assert {(row["status"], row["samples"], row["correct"]) for row in ran.rows} == {("answered", 3, True)}


def test_unvoted_fields_follow_the_best_sample_and_an_object_that_breaks_the_schema_is_unsettled(site, model):
    never_both = {"not": {"properties": {"a": {"const": 1}, "b": {"const": 1}}}}
    types = {"a": {"type": "integer"}, "b": {"type": "integer"}, "status": {"type": "string"}}
    site.write("schema.json", json.dumps({"type": "object", "properties": types} | never_both))
    decks = {
        "sound": [(2, 9), (2, 3), ("invalid", 3), (2, 3), (2, 3)],
        "clash": [(1, 2), (1, 3), (2, 1), (3, 1), (1, 4)],
    }
    model.script = lambda call: [
        json.dumps({"a": a, "b": b, "status": f"note {slot}"})
        for slot, (a, b) in enumerate(decks[call.prompt.split()[-1]])
    ]
    flags = ("--schema", "schema.json", "--vote-fields", "a,b", "--rule", "fixed", "--n-max", "5")
    sound, clash = site.run([{"question": name} for name in decks], *flags).rows
    assert (sound["status"], sound["answer"]) == ("answered", {"a": 2, "b": 3, "status": "note 1"})
    assert sound["field_ratios"] == {"a": 0.8, "b": 0.6}
    assert (clash["status"], clash["answer"]["a"], clash["answer"]["b"]) == ("unsettled", 1, 1)

    site.run("in.jsonl", *flags, out="out.csv")
    header = (site.folder / "out.csv").read_text(encoding="utf-8-sig")
    assert header.startswith("id,status,answer,a,a_ratio,b,b_ratio,answer_status,samples,")
