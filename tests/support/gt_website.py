"""A stand-in for GT's REST interface, in the shapes that a running V0.36.5 has answered in.

The second factor, the delivery attempts and the maintenance windows follow GT's later source.
"""

import base64
import json
import re
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

from gtdesk import clock
from gtdesk.attached.rest import Login
from tests.support.gt_server import second_factor_error
from tests.support.web import Reply, web_server

ADMIN, VIEWER, PASSWORD = "admin@example.org", "user@example.org", "gt p@ss/wörd#1"
TYPES = {
    30: "PRICE_AND_SPLIT_DIV_CALENDAR_UPDATE_THRU",
    32: "SECURITY_SPLIT_UPDATE_FOR_SECURITY",
    35: "SECURITY_LOAD_HISTORICAL_INTRA_PRICE_DATA",
    39: "REBUILD_HOLDINGS_ALL_OR_SINGLE_TENANT",
    49: "RESET_CONNECTOR_RETRY_COUNTERS",
}
YAHOO = "gt.datafeed.yahoo"


def moment(ago=timedelta(), pattern="%Y-%m-%d %H:%M:%S"):
    return (clock.now() - ago).strftime(pattern)


def iso(ago=timedelta()):
    return moment(ago, "%Y-%m-%dT%H:%M:%SZ")


def without_waiting(monkeypatch):
    def sleep(seconds):
        clock.set_offset(clock.offset() + timedelta(seconds=seconds))

    monkeypatch.setattr("gtdesk.attached.mirror.POLL_SECONDS", 0)
    monkeypatch.setattr("gtdesk.attached.rest.time", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr("gtdesk.attached.website.session._tokens", {})


class GtSite:
    """`replies` holds the answers to GET by path, and `calls` those that GT would count."""

    def __init__(self):
        self.version, self.password, self.codes = "0.36.5", PASSWORD, None
        self.calls, self.logins, self.tasks, self.tokens = [], [], {}, {}
        self.override = None  # may answer a counted call in its place
        self.replies = {
            "useradmin": [_user(0, "User Zero", None), _user(1, "admin", 7), _user(2, "user", 8)],
            "security/search": [security(41, "Harbour Lines"), security(42, "Milk & Sons")],
            "security/tooltip": {"43": "Private Note, CH0000000001, CHF"},
            "currencypair": [_instrument(11) | {"fromCurrency": "EUR", "toCurrency": "CHF"}],
            "stockexchange": [{"idStockexchange": 5, "name": "SIX", "noMarketValue": False}],
            "tradingcalendarruleset": [],
            "globalparameters": [parameter("g.gnet.use", 0), parameter("g.gnet.my.entry.id", 1)],
            "mailsendrecv": {"mailSendRecvList": [], "countMsgMap": {}},
            "gtnet/gtnetwithmessage": {"gtNetList": []},
        }

    @contextmanager
    def serving(self):
        with web_server(self._answer) as self.url:
            yield self

    def address(self, email=ADMIN, password=PASSWORD):
        return Login(self.url, email, password).address

    def task(self, type_id, state="PROCESSED", entity=None, id_=None, ago=timedelta(), trace=None):
        row = max(self.tasks, default=100) + 1
        self.tasks[row] = {
            "idTaskDataChange": row,
            "idTask": TYPES.get(type_id),
            "taskAsId": type_id,
            "entity": entity,
            "idEntity": id_,
            "oldValueString": None,
            "executionPriority": "PRIO_NORMAL",
            "progressStateType": f"PROG_{state}",
            "creationTime": moment(ago),
            "earliestStartTime": moment(ago),
            "execStartTime": None if state == "WAITING" else moment(ago),
            "execEndTime": None if state in ("WAITING", "RUNNING") else moment(ago),
            "failedMessageCode": trace and "gt.task.failed",
            "failedStackTrace": trace,
        }
        return row

    def use_gtnet(self, *peers):
        self.replies["globalparameters"][0]["propertyInt"] = 1
        self.replies["gtnet/gtnetwithmessage"]["gtNetList"] = [peer(1, self.url), *peers]
        for id_ in (each["idGtNet"] for each in peers):
            self.replies[f"gtnet/messages/{id_}"] = [peer_message(100 + id_, id_, "PING")]

    def _answer(self, request):
        path = request.path.removeprefix("/api/")
        if path == "actuator/info":
            return Reply({"name": "Grafioschtrader", "version": self.version})
        if path == "login":
            return self._log_in(json.loads(request.body))
        if (email := self.tokens.get(request.headers["x-auth-token"])) is None:
            return Reply("", 403)
        self.calls.append((clock.now(), f"{request.method} {path}"))
        if self.override and (reply := self.override(request)):
            return reply
        if email != ADMIN and (request.method != "GET" or path == "useradmin"):
            return Reply("", 403)
        if request.method != "GET":
            return self._change(request, path)
        if path == "taskdatachange":
            return Reply(list(self.tasks.values()))
        if path == "gtnet/gtnetwithmessage":
            lists = {p.partition("gtnet/messages/")[2]: r for p, r in self.replies.items()}
            counts = {id_: len(theirs) for id_, theirs in lists.items() if id_}
            return Reply(self.replies[path] | {"gtNetMessageCountMap": counts})
        if path in self.replies:
            return Reply(self.replies[path])
        return Reply({"className": "SingleNativeMsgError", "error": {}}, 500)

    def _log_in(self, login):
        self.logins.append(login)
        if self.version == "0.36.5" and "timezoneOffset" not in login:
            return Reply("", 403)
        if login["email"] not in (ADMIN, VIEWER) or login["password"] != self.password:
            return Reply("login.failure", 401)
        if self.codes is not None:
            if (code := login.get("secondFactorCode")) not in self.codes:
                return Reply(second_factor_error(invalidCode=code is not None), 401)
            self.codes.remove(code)
        is_admin = login["email"] == ADMIN
        claims = {
            "idUser": 1 if is_admin else 2,
            "exp": int(clock.now().timestamp()) + 86_400,
            "roles": ["ROLE_ADMIN", "ROLE_USER"] if is_admin else ["ROLE_USER"],
        }
        payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
        self.tokens[token := f"head.{payload}.signed{len(self.logins)}"] = login["email"]
        return Reply({}, headers={"x-auth-token": token})

    def _change(self, request, path):
        if path == "taskdatachange":
            sent = json.loads(request.body)
            (type_id,) = (id_ for id_, name in TYPES.items() if name == sent["idTask"])
            self.tasks[row := self.task(type_id, "WAITING")] |= sent
            return Reply(self.tasks[row])
        number = int(re.search(r"\d+", path)[0])
        if request.method == "DELETE":
            if self.tasks[number]["progressStateType"] != "PROG_RUNNING":
                del self.tasks[number]
            return Reply("", 204)
        if request.method == "PATCH":
            self.tasks[number] |= {"progressStateType": "PROG_INTERRUPTED", "execEndTime": moment()}
            return Reply(True)
        peers = self.replies["gtnet/gtnetwithmessage"]["gtNetList"]
        (checked,) = (each for each in peers if each["idGtNet"] == number)
        checked["serverOnline"] = "SOS_ONLINE"
        return Reply(checked)


def _user(id_, nickname, client):
    return {"idUser": id_, "nickname": nickname, "idTenant": client, "email": f"{id_}@example.org"}


def _instrument(id_, failures=0):
    return {
        "idSecuritycurrency": id_,
        "idConnectorHistory": YAHOO,
        "retryHistoryLoad": failures,
        "idConnectorIntra": None,
        "retryIntraLoad": 0,
    }


def security(id_, name, failures=0):
    return _instrument(id_, failures) | {
        "name": name,
        "currency": "CHF",
        "stockexchange": {"idStockexchange": 5, "name": "SIX"},
        "activeFromDate": "2000-01-03",
        "activeToDate": "2099-12-31",
    }


def parameter(name, number=None, text=None):
    return {
        "propertyName": name,
        "propertyInt": number,
        "propertyString": text,
        "propertyDate": None,
        "propertyDateTime": None,
    }


def quality(name, percent, connector=None, exchange=None, members=()):
    return {
        "name": name,
        "numberOfSecurities": 2,
        "qualityPercentage": percent,
        "idConnectorHistory": connector,
        "idStockexchange": exchange,
        "childrendHqg": list(members),
    }


def message(id_, subject, sender=0, to=1, role=None, read=None):
    return {
        "idMailSendRecv": id_,
        "sendRecv": "R",
        "idUserFrom": sender,
        "idUserTo": to,
        "roleNameTo": role,
        "idReplyToLocal": None,
        "replyToRolePrivate": 0,
        "subject": subject,
        "message": f"About {subject}",
        "sendRecvTime": moment(pattern="%Y-%m-%d %H:%M"),
        "hasBeenRead": read,
    }


def peer(id_, address, status="SOS_ONLINE"):
    terms = {"exchange": True, "consumerUsage": 10}
    service = {
        "idGtNetEntity": id_,
        "idGtNet": id_,
        "entityKind": 0,
        "serverState": "SS_OPEN",
        "acceptRequest": "AC_OPEN",
        "maxLimit": 300,
        "gtNetConfigEntity": terms | {"supplierLog": "SCL_OVERVIEW", "consumerLog": "SCL_OFF"},
    }
    return {
        "idGtNet": id_,
        "domainRemoteName": address,
        "timeZone": "UTC",
        "spreadCapability": False,
        "dailyRequestLimit": 1000,
        "allowServerCreation": True,
        "serverBusy": False,
        "serverOnline": status,
        "gtNetConfig": {"handshakeTimestamp": moment(timedelta(days=9), "%Y-%m-%dT%H:%M:%S")},
        "gtNetEntities": [service],
    }


def peer_message(id_, peer_id, code, direction="RECEIVED", ago=timedelta(), **parameters):
    return {
        "idGtNetMessage": id_,
        "idGtNet": peer_id,
        "timestamp": iso(ago),
        "sendRecv": direction,
        "idSourceGtNetMessage": None,
        "replyTo": None,
        "idOriginalMessage": None,
        "messageCode": f"GT_NET_{code}",
        "message": None,
        "visibility": "ALL_USERS",
        "errorMsgCode": None,
        "hasBeenRead": False,
        "deliveryStatus": "PENDING",
        "gtNetMessageParamMap": {name: {"paramValue": v} for name, v in parameters.items()},
    }
