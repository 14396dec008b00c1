"""Batches from stock grpcio. Takes an address, the proto folder, a number of batches and their size.

For each line that it reads, it submits the batches, gets their results and prints the sum of them.
"""

import sys

import grpc

address, folder, batches, size = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
sys.path.append(folder)
tasks, task_rpcs = grpc.protos_and_services("taskfleet/v1/task_service.proto")
objects, object_rpcs = grpc.protos_and_services("taskfleet/v1/object_service.proto")
channel = grpc.insecure_channel(address)
submit, get = task_rpcs.TaskServiceStub(channel).Submit, object_rpcs.ObjectServiceStub(channel).Get


def batch():
    request = tasks.SubmitRequest()
    for n in range(size):
        request.tasks.add(function="echo").args.add(json=str(n))
    return request


for _ in sys.stdin:
    submitted = [submit.future(batch()) for _ in range(batches)]
    asked = [
        get.future(objects.GetRequest(object_ids=[receipt.return_ids[0] for receipt in reply.result().receipts]))
        for reply in submitted
    ]
    print(sum(int(result.json) for reply in asked for result in reply.result().results), flush=True)
