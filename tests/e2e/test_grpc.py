"""gRPC with grpcio on both sides: scripted, and recorded from a real server."""

import base64
import concurrent.futures
import importlib
import json
import secrets
import subprocess
import sys

import grpc
import pytest
from network_support import events, need_own_network, printed, python
from real_servers import leaks, record, replayed, resolving

PROTO = """
syntax = "proto3";
package shop;
message Note {
  enum Mood { CALM = 0; GLAD = 1; }
  string text = 1; sint32 count = 2; Mood mood = 3; repeated double sizes = 4;
  map<string, int64> stock = 5; Note inner = 6; string access_token = 7;
}
service Shop {
  rpc Get(Note) returns (Note);
  rpc Watch(Note) returns (stream Note);
  rpc Sum(stream Note) returns (Note);
  rpc Chat(stream Note) returns (stream Note);
}
"""
CLIENT = """
        import queue, sys, grpc
        sys.path.insert(0, "{{scenario_dir}}")
        sys.dont_write_bytecode = True
        from shop_pb2 import Note
        channel = grpc.insecure_channel(ADDRESS)
        get, watch, total, chat = (
            make("/shop.Shop/" + name, Note.SerializeToString, Note.FromString)
            for name, make in [("Get", channel.unary_unary), ("Watch", channel.unary_stream),
                               ("Sum", channel.stream_unary), ("Chat", channel.stream_stream)])
        def status(call):
            try: call()
            except grpc.RpcError as error: return error.code().name, error.details()
        def converse():
            said = queue.Queue()
            heard = chat(iter(said.get, None))
            for text in "ab":
                said.put(Note(text=text))
                print(next(heard).text)
            said.put(None)
            list(heard)"""


@pytest.fixture
def shop(project):
    project.write("shop.proto", PROTO)
    command = ["protoc", "--python_out=.", "--descriptor_set_out=shop.pb", "shop.proto"]
    subprocess.run(command, cwd=project.folder, check=True)
    return project


def calling(source, address="{{grpc_address}}", **replay):
    return python(CLIENT.replace("ADDRESS", repr(address)) + source, replay=replay)


def test_routes_script_every_kind_of_call(shop):
    source = """
        note, call = get.with_call(Note(text="tea", count=-2), compression=grpc.Compression.Gzip)
        print(note.text, note.mood, note.sizes, note.stock["a"], note.inner.count)
        print(dict(call.trailing_metadata()))
        print(status(lambda: get(Note(text="x"))))
        print([note.count for note in watch(Note())], total(iter([Note(), Note()])).count)
        converse()
        print(status(lambda: get(Note(text="y")))[0])
        """
    note = {"text": "{{kept.t}}", "mood": "GLAD", "sizes": [1.5, 2], "stock": {"a": 3}}
    routes = [
        {
            "method": "shop.Shop/Get",
            "request_json": {"count": -2},
            "keep": {"t": "json.text"},
            "json": {**note, "inner": {"count": -1}},
            "response_trailers": {"cost": "7"},
        },
        {"method": "shop.Shop/Get", "status": "NOT_FOUND", "status_message": "no thé"},
        {"method": "shop.Shop/Watch", "messages": [{"json": {"count": n}} for n in (1, 2)]},
        {"method": "shop.Shop/Sum", "json": {"count": 2}},
        {
            "method": "shop.Shop/Chat",
            "messages": [
                *({"expect": {"text": "a"}}, {"json": {"text": "A"}}),
                *({"expect": {"text": "b"}}, {"json": {"text": "B"}}, {"end": "client"}),
            ],
        },
    ]
    outcome = shop.run(calling(source, grpc=routes, descriptor_set="shop.pb"))
    assert printed(outcome.json()) == [
        "tea 1 [1.5, 2.0] 3 -1",
        "{'cost': '7'}",
        "('NOT_FOUND', 'no thé')",
        "[1, 2] 2",
        "A",
        "B",
        "UNIMPLEMENTED",
    ]
    assert events(outcome.json(), "data")[1] == ('{"text":"tea","count":-2}',)
    assert "no call is left for the gRPC call" in outcome.stderr


def test_without_descriptors_fields_have_numbers_and_parallel_calls_one_order(shop):
    source = """
        import random
        calls = [get.future(Note(text=text)) for text in random.sample("abcd", 4)]
        print([call.result().inner.text for call in calls])
        """
    route = {"method": "shop.Shop/Get", "json": {"6": {"1": "in"}}, "max_calls": 4}
    capture = shop.capture(calling(source, grpc=[route]))
    assert printed(capture) == [str(["in"] * 4)]
    received = [data for way, data in events(capture, "direction", "data") if way == "received"]
    assert received == [f'{{"1":"{text}"}}' for text in "abcd"]


@pytest.mark.parametrize(
    "route, replay, message",
    [
        ({"json": {"txet": "a"}}, {"descriptor_set": "shop.pb"}, "shop.Note has no field txet"),
        ({"json": {"count": "x"}}, {"descriptor_set": "shop.pb"}, "count: expected a number"),
        ({"json": {"text": "a"}}, {}, "descriptor_set"),
        ({}, {"descriptor_set": "shop.proto"}, "protoc"),
    ],
)
def test_a_route_that_does_not_fit_its_types_is_bad_input(shop, route, replay, message):
    scenario = calling("", grpc=[{"method": "shop.Shop/Get", **route}], **replay)
    assert message in shop.run(scenario, status=2).output


@pytest.mark.parametrize("described", [True, False])
def test_real_calls_record_and_replay_without_their_secrets(shop, monkeypatch, described):
    need_own_network(shop)
    monkeypatch.syspath_prepend(shop.folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    note = importlib.import_module("shop_pb2").Note
    token = secrets.token_urlsafe(11)

    def get(request, context):
        if request.text != "login":
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "not you")
        return note(inner=note(access_token=token))

    def watch(_, context):
        context.set_trailing_metadata([("cost", "7")])
        known = dict(context.invocation_metadata())["authorization"] == f"Bearer {token}"
        return (note(count=n) for n in range(3 if known else 0))

    codec = (note.FromString, note.SerializeToString)
    handlers = {
        "Get": grpc.unary_unary_rpc_method_handler(get, *codec),
        "Watch": grpc.unary_stream_rpc_method_handler(watch, *codec),
        "Sum": grpc.stream_unary_rpc_method_handler(
            lambda notes, _: note(count=sum(one.count for one in notes)), *codec
        ),
        "Chat": grpc.stream_stream_rpc_method_handler(
            lambda notes, _: (note(text=one.text.upper()) for one in notes), *codec
        ),
    }
    source = """
        token = get(Note(text="login")).inner.access_token
        stream = watch(Note(), metadata=[("authorization", "Bearer " + token)])
        print([note.count for note in stream], dict(stream.trailing_metadata()))
        print(status(lambda: get(Note(text="x"))), total(Note(count=n) for n in (3, 4)).count)
        converse()
        """
    replay = {"cassette": "api.har", **({"descriptor_set": "shop.pb"} if described else {})}
    shop.scenario(calling(source, "api.example.test:80", **replay))
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(2))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("shop.Shop", handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        record(shop, *resolving(port))
    finally:
        server.stop(0)
    expected = ["[0, 1, 2] {'cost': '7'}", "('PERMISSION_DENIED', 'not you') 7", "A", "B"]
    assert replayed(shop) == expected
    assert leaks(shop, token) == []
    stored = json.loads(shop.read("api.har"))["log"]["entries"][0]["_grpcMessages"]
    assert token.encode() not in base64.b64decode(stored[-1]["data"])

    shop.scenario(calling(source.replace("(3, 4)", "(3, 5)"), "api.example.test:80", **replay))
    field = "count: 5" if described else "2: 10"
    assert f"+ json {field}" in shop.retake("test", status=1).output
