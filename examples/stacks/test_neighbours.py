"""Other tools of a test suite, beside the fixture."""

import boto3
import grpc
import on_sdks
import pytest
from moto.server import ThreadedMotoServer


@pytest.fixture(scope="module")
def local_s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        yield
    server.stop()


@pytest.mark.parametrize("fixtures", [["flowbudget_provider"], []])
def test_a_local_s3_behaves_the_same(local_s3, request, fixtures):
    list(map(request.getfixturevalue, fixtures))
    s3, place = boto3.Session().client("s3"), {"Bucket": "shop", "Key": "v1/chat/completions"}
    assert s3.meta.endpoint_url.startswith("http://127.0.0.1:")
    s3.create_bucket(Bucket="shop")
    s3.put_object(**place, Body=b'{"model": "gpt-4o"}')
    assert s3.get_object(**place)["Body"].read() == b'{"model": "gpt-4o"}'


@pytest.mark.vcr(record_mode="once")
def test_a_cassette_is_named(flowbudget_provider):
    on_sdks.STACKS["openai"]()
    with pytest.raises(pytest.fail.Exception, match="a cassette answers it"):
        flowbudget_provider.totals  # noqa: B018


def test_grpc_is_stopped(flowbudget_provider):
    method = "/google.ai.generativelanguage.v1beta.GenerativeService/GenerateContent"
    with grpc.insecure_channel(flowbudget_provider.url.removeprefix("http://")) as channel:
        for call in (channel.unary_unary(method).with_call, channel.unary_stream(method)):
            with pytest.raises(RuntimeError, match='transport="rest"'):
                call(b"")
    with pytest.raises(pytest.fail.Exception, match="gRPC is not served"):
        flowbudget_provider.totals  # noqa: B018
