import pytest

from gtdesk.store.masking import masked


@pytest.mark.parametrize(
    "text",
    [
        "jdbc:mariadb://{}@db.example/gt",
        "GET https://feed.example/q?symbol=A&apikey={}&format=csv failed",
        "https://feed.example/q?api_token={}",
        "https://feed.example/q?access_key={}",
        "https://feed.example/q?key={}",
        "jdbc:mariadb://db.example/gt?user=gt&password={}",
        "Authorization: Bearer {}",
        "headers={{x-api-key=[{}]}}",
        '{{"apiKey": "{}", "model": "m"}}',
        "{{tokenThis={}, other=1}}",
        '{{"tokenThis":{{"paramValue":"{}"}}}}',
    ],
)
def test_only_the_secret_is_masked(text):
    assert masked(text.format("s3cr3t-0123456789-abcdef")) == text.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "https://data.example/series?key=EXR.D.CHF&from=2020",
        "https://blog.example/@someone",
        "Ask anna@example.org: Bearer bonds, token=fee",
        "at grafioschtrader.Token.parse(Token.java:12)",
    ],
)
def test_other_text_stays(text):
    assert masked(text) == text


def test_a_placeholder_or_a_switch_is_no_secret():
    text = "login?fetchToken=true&apikey={apiKey}"

    assert masked(f"{text}&token=true-love") == f"{text}&token=***"
