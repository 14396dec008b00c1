"""A client that has only the proto files. It needs grpcio and grpcio-tools.

    taskfleet dev examples/python/tasks.ts
    python examples/python/client.py
"""

import json
import os
import secrets
import sys
from pathlib import Path

import grpc

# This compiles the proto files as they are imported. `python -m grpc_tools.protoc` writes the same modules to disk.
sys.path.append(str(Path(__file__).resolve().parents[2] / "proto"))
values = grpc.protos("taskfleet/v1/value.proto")
table = grpc.protos("taskfleet/v1/task.proto")
tasks, task_rpcs = grpc.protos_and_services("taskfleet/v1/task_service.proto")
objects, object_rpcs = grpc.protos_and_services("taskfleet/v1/object_service.proto")
actors, actor_rpcs = grpc.protos_and_services("taskfleet/v1/actor_service.proto")

channel = grpc.insecure_channel(os.environ.get("TASKFLEET_ADDRESS", "127.0.0.1:7070"))
task_service = task_rpcs.TaskServiceStub(channel)
object_service = object_rpcs.ObjectServiceStub(channel)
actor_service = actor_rpcs.ActorServiceStub(channel)

# Every task joins this trace. With OpenTelemetry, `opentelemetry.propagate.inject` gives the current span's header.
trace_id = secrets.token_hex(16)
metadata = [("traceparent", f"00-{trace_id}-{secrets.token_hex(8)}-01")]
if token := os.environ.get("TASKFLEET_TOKEN"):
    metadata.append(("authorization", f"Bearer {token}"))
print("trace", trace_id)


def literal(value):
    return values.Value(json=json.dumps(value))


def value_of(result):
    if result.HasField("failure"):
        sys.exit(f"{result.failure.reason}: {result.failure.message}")
    return json.loads(result.json)


# A large object goes up in chunks: here, 20 of 1 MB.
chunks = (objects.UploadRequest(chunk=b"to be or not to be  " * 50_000) for _ in range(20))
blob = object_service.Upload(chunks, metadata=metadata).blob
text = object_service.Put(objects.PutRequest(value=values.Value(upload=blob)), metadata=metadata).object_id
print("put", blob.size_bytes, "bytes")

# A graph in one request: two counts, and the sum of their results.
counts = [table.TaskSpec(function="count", args=[values.Value(object_id=text), literal(word)]) for word in ("be", "not")]
total = table.TaskSpec(function="add", args=[values.Value(earlier=values.Earlier(task=n)) for n in (0, 1)])
receipts = task_service.Submit(tasks.SubmitRequest(tasks=[*counts, total]), metadata=metadata).receipts

# The stream gives their states now and then each change, until it is cancelled.
unfinished = {receipt.task_id for receipt in receipts}
watch = task_service.WatchTasks(tasks.WatchTasksRequest(task_ids=unfinished), metadata=metadata)
while unfinished:
    for change in next(watch).changes:
        print(change.function, table.TaskState.Name(change.state))
        if change.state >= table.TASK_STATE_DONE:
            unfinished.discard(change.task_id)
watch.cancel()

(result,) = object_service.Get(objects.GetRequest(object_ids=receipts[2].return_ids), metadata=metadata).results
print("words", value_of(result))

# An actor with a name outlives this script, so its total grows with each run.
options = table.TaskOptions(actor=table.ActorOptions(name="words"))
create = actors.CreateActorRequest(class_name="tally", options=options, get_if_exists=True)
tally = actor_service.CreateActor(create, metadata=metadata).actor_id
call = tasks.CallRequest(actor_id=tally, function="add", args=[values.Value(object_id=result.object_id)])
print("tally", value_of(task_service.Call(call, metadata=metadata).results[0]))

object_service.Free(objects.FreeRequest(object_ids=[text]), metadata=metadata)
