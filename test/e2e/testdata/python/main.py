"""An operator on the Python client. Each Greeting gets a ConfigMap that greets someone."""

import os
import queue
import threading
import time

from kubernetes import client, config, watch
from kubernetes.client.rest import ApiException

from words import greet

GREETINGS = {"group": "hello.example.com", "version": "v1", "plural": "greetings"}
LABEL = "hello.example.com/greeting"


def reconcile(namespace, name):
    custom, core = client.CustomObjectsApi(), client.CoreV1Api()
    try:
        greeting = custom.get_namespaced_custom_object(namespace=namespace, name=name, **GREETINGS)
    except ApiException as error:
        if error.status == 404:
            return
        raise

    owner = {"apiVersion": greeting["apiVersion"], "kind": "Greeting", "name": name, "uid": greeting["metadata"]["uid"], "controller": True}
    wanted = {
        "metadata": {"name": name, "labels": {LABEL: name}, "ownerReferences": [owner]},
        "data": {"text": greet(greeting["spec"]["who"])},
    }
    found = core.list_namespaced_config_map(namespace, field_selector="metadata.name=" + name).items
    if not found:
        core.create_namespaced_config_map(namespace, wanted)
    elif found[0].data != wanted["data"]:
        core.replace_namespaced_config_map(name, namespace, wanted)

    status = {"observedGeneration": greeting["metadata"]["generation"], "conditions": [{"type": "Ready", "status": "True"}]}
    if greeting.get("status") != status:
        custom.patch_namespaced_custom_object_status(namespace=namespace, name=name, body={"status": status}, **GREETINGS)
    print(f"reconciled {namespace}/{name}")


def follow(work, list_objects, **options):
    while True:
        try:
            for event in watch.Watch().stream(list_objects, **options):
                metadata = event["raw_object"]["metadata"]
                work.put((metadata["namespace"], metadata["name"]))
        except Exception as error:
            print("a watch failed:", error)
            time.sleep(1)


def main():
    if "KUBECONFIG" in os.environ:
        config.load_kube_config()
    else:
        config.load_incluster_config()
    work = queue.Queue()
    for list_objects, options in [
        (client.CustomObjectsApi().list_cluster_custom_object, GREETINGS),
        (client.CoreV1Api().list_config_map_for_all_namespaces, {"label_selector": LABEL}),
    ]:
        threading.Thread(target=follow, args=(work, list_objects), kwargs=options, daemon=True).start()
    while True:
        key = work.get()
        try:
            reconcile(*key)
        except Exception as error:
            print("a reconcile failed:", getattr(error, "reason", error))
            time.sleep(0.2)
            work.put(key)


main()
