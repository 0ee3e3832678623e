# The example operator with the suite upgrade. Build both releases first:
#
#   go build -o bin/operator .
#   go build -C PREVIOUS_CHECKOUT/examples/operator -o "$PWD/bin/operator-previous" .
apiVersion: rollcall/v1
kind: Target
name: cache-operator-upgrade
extends: target.yaml
upgradeFrom:
  command: [./bin/operator-previous]
