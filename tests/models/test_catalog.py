import pytest

from earlyvote.models.catalog import Catalog, Model
from earlyvote.voting.errors import InputError


@pytest.fixture(autouse=True)
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("EARLYVOTE_CONFIG", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(variable, raising=False)

    def load(text):
        (tmp_path / "earlyvote.toml").write_text(text)
        return Catalog.load()

    return load


def model(name="m", **fields):
    return Model(alias="m", name=name, **fields)


def test_the_openai_key_goes_only_to_its_own_address(load, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://gateway:4000/v1")
    catalog = load('[models.same]\nname = "x"\n[models.other]\nbase_url = "http://gateway:5000/v1"')
    assert catalog.offered == ["same", "other"]
    assert catalog.resolve("unlisted").base_url == "http://gateway:4000/v1"
    keys = [catalog.resolve(alias).api_key_env for alias in ("unlisted", "same", "other")]
    assert keys == ["OPENAI_API_KEY", "OPENAI_API_KEY", None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[models.m", "not valid TOML"),
        ("[model.m]", "unknown setting 'model'"),
        ("[models]\nname = 'x'", "its own"),
        ("[models.gpt-4.1]", "needs quotes"),
        ("[models.m]\nbaseurl = 'x'", "Did you mean base_url"),
        ("[models.m]\napi_key = 'sk-SECRET'", "api_key_env"),
        ("[models.m]\napi_key_env = 'sk-SECRET'", "not the name of a variable"),
        ("[models.m]\nbase_url = 'user:SECRET@host'", "base_url: must be an address"),
        ("[models.m]\nrequests_per_minute = 0", "greater than 0"),
        ("[models.m]\nusd_per_million_input = 1", "needs both"),
        ("[models.m]\nparams = {n = 3}", "cannot set n"),
        ("[models.m]\nparams = {max_tokens = 'many'}", "max_tokens must be"),
    ],
)
def test_a_mistake_in_the_file_is_named_without_showing_a_key(load, text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        load(text)
    assert "SECRET" not in str(raised.value)


def test_a_named_file_must_exist(monkeypatch):
    monkeypatch.setenv("EARLYVOTE_CONFIG", "missing.toml")
    with pytest.raises(InputError, match=r"missing\.toml"):
        Catalog.load()


def test_the_fingerprint_follows_the_key(monkeypatch):
    before = Catalog.load().fingerprint
    assert Catalog.load().fingerprint == before
    monkeypatch.setenv("OPENAI_API_KEY", "new")
    assert Catalog.load().fingerprint != before


def test_identity_changes_only_with_what_is_sampled():
    same = model(
        base_url="https://u:p@API.openai.com:443/v1/", params={"service_tier": "flex"}, timeout_seconds=1
    )
    assert same.identity == model().identity
    others = [model(), model("n"), model(base_url="http://other/v1"), model(params={"top_p": 0.5})]
    assert len({other.identity for other in others}) == 4


def test_known_models_have_list_prices_also_behind_a_gateway():
    price = model("gpt-4o-mini").price()
    assert price.cost(2_000_000, 1_000_000, 1_000_000) == pytest.approx(0.15 + 0.075 + 0.6)
    assert model("gpt-4o-mini", base_url="http://gateway/v1").price() == price
    assert model("gpt-5-mini").price("flex").output == pytest.approx(model("gpt-5-mini").price().output / 2)


def test_an_unknown_price_is_none_and_a_local_model_is_free():
    assert model("mystery").price() is None
    assert model("gpt-oss-20b", base_url="http://localhost:11434/v1").price() is None
    assert model("gpt-4o", base_url="https://acme.openai.azure.com/openai/v1").price() is None
    assert model("local:a/b").price().cost(9, 0, 9) == 0


def test_the_users_prices_and_limits_win():
    assert model("gpt-4o", usd_per_million_input=1, usd_per_million_output=2).price() == (1e-6, 1e-6, 2e-6)
    assert (model().token_limit, model("gpt-4o").token_limit) == (None, 16_384)
    assert model("gpt-4o", max_output_tokens=9).token_limit == 9
    assert model(max_output_tokens=9, params={"max_completion_tokens": 5}).token_limit == 5
    assert (model().deadline_seconds(), model().deadline_seconds("flex")) == (1800, 3600)
