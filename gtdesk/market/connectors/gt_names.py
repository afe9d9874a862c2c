"""The connectors that are built into GT V0.36.5, and how its tasks name a connector."""

GT_PREFIX = "gt.datafeed."

_NAMES = {
    "alphavantage": "Alpha Vantage",
    "boursorama": "Boursorama",
    "comdirect": "comdirect",
    "consorsbank": "Consorsbank",
    "cryptocompare": "CryptoCompare",
    "divvydiary": "DivvyDiary",
    "ecb": "European Central Bank",
    "eodhistoricaldata": "EOD Historical Data",
    "euronext": "Euronext",
    "finanzench": "Finanzen CH",
    "finanzennet": "Finanzen NET",
    "finnhub": "Finnhub",
    "fred": "FRED",
    "fxubc": "Pacific Exchange Rate Service",
    "investing": "Investing.com",
    "onvista": "onvista",
    "six": "Swiss Stock Exchange",
    "stockdata": "StockData",
    "swissfunddata": "Swiss Fund Data",
    "twelvedata": "Twelve Data",
    "vienna": "Wiener Börse",
    "warsawgpw": "Warsaw GPW",
    "xetra": "Xetra",
    "yahoo": "Yahoo Finance",
}
GT_CONNECTORS = {GT_PREFIX + short_id: name for short_id, name in _NAMES.items()}


def connector_number(connector_id: str) -> int:
    """How GT names a connector in a task: by Java's hash code of the end of its id."""
    number = 0
    for letter in connector_id.rpartition(".")[2]:
        number = (number * 31 + ord(letter)) % 2**32
    return number - 2**32 if number >= 2**31 else number
