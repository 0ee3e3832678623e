# The long runs behind docs/evidence.md. Their Go tests have the build tag `campaign`.

.PHONY: campaigns $(shell sed -n 's/^\([a-z0-9-]*\):.*\#\# .*/\1/p' test/campaigns.mk)
campaigns:
	@awk -F ':.*## ' '/^[a-z0-9-]*:.*## / { printf "  %-17s %s\n", $$1, $$2 }' test/campaigns.mk

# campaign runs the tests that match a pattern. Each leaves its reports under _artifacts.
campaign = go test -tags campaign -vet off -count 1 -timeout 24h -v -artifacts -outputdir $(CURDIR) -run '$(1)' ./test

calibrate: ## Show the founding bugs on the old releases, and not on the new
	$(call campaign,^TestCalibration)

bug-reports: ## Run the kubectl reproduction of each page in docs/bugs; needs kubectl, and a container engine for cloudnative-pg; takes TARGET=
	$(engine) go test -tags campaign -vet off -count 1 -timeout 2h -v -parallel 4 -run '/$(TARGET)' ./test/bugs

parity: build ## Fail if kind and local disagree on a verdict; takes TARGET=, SCENARIO= and ARGS=
	scripts/parity.sh $(selection) $(ARGS)

mutate: ## Fail unless the judge's tests kill 90% of a sample of mutants; ARGS='-count 0' tries them all
	go run ./scripts/mutate -also ./test/recorded $(ARGS)

fuzz: ## Fuzz each reader of users' files for FUZZTIME (30s)
	for package in framework/scenario framework/target internal/commands/check internal/commands/diagnose; do \
		go test -run '^$$' -fuzz . -fuzztime $(or $(FUZZTIME),30s) ./$$package || exit; done

disturb: build ## Run seven scenarios under every disturbance; takes TARGET= and ARGS=
	bin/rollcall run --disturb crash,stale,conflict --out _artifacts/disturb --scenario $(CORE),queued-rolling-update $(selection) $(ARGS)

disturb-defects: ## Show that four defects pass the catalogue and fail --disturb, and that the sound controller passes it
	$(call campaign,^Test(OnlyDisturb|TheSoundControllerPassesEveryDisturbance))

explore-defects: ## Time how soon the explorer finds each defect and founding bug; takes SEEDS=
	$(call campaign,^TestTheExplorerFinds(EachDefect|TheFoundingBugs|TheLostPartition)$$) -parallel 1

explore-sound: ## Fail if the explorer finds anything in the sound controller; takes CASES=
	$(call campaign,^TestTheExplorerFindsNothing) -parallel 2

under-load: ## Fail unless the sound controller and its habits pass three times beside eight busy loops
	$(call campaign,^TestTheSoundControllerPassesBesideBusyLoops$$)

intermittent: ## Fail unless a defect in one update of three fails nine of ten runs
	$(call campaign,^TestAnIntermittentDefectFailsNineRunsOfTen$$)

diagnose-matrix: ## After `make e2e`, set diagnose against each stuck verdict, and try its commands with kubectl; takes RUN=
	RUN=$(abspath $(or $(RUN),_artifacts)) $(call campaign,^TestDiagnose(Agrees|sCommand|CallsNo))

diagnose-scale: ## Measure diagnose on 500 workloads with 5,000 pods (Linux)
	$(call campaign,^TestDiagnoseAtScale$$)

enforcer-memory: ## Measure the enforcer's memory at 10,000 pods (Linux)
	$(call campaign,^TestTheEnforcersMemory$$)

enforcer-on-kind: ## Show on a real kubelet that never-started spares a pod in its postStart hook
	scripts/with-engine.sh $(call campaign,^TestNeverStartedOnARealKubelet$$)

etcd-defects: ## Show that a real etcd loses data and availability under defective controllers, and neither under the sound one
	scripts/with-engine.sh $(call campaign,^TestARealEtcdShowsWhatADefectCosts$$)

test-kind: job-image ## Test --install, clean and the Job on kind
	bin/rollcall prepare --cluster local
	scripts/with-engine.sh $(call campaign,^TestOnKind)

archive-trial: ## Run a release archive with no Go, from mirrors that drop connections (Linux); takes SCENARIO=
	PLATFORMS=linux/$$(go env GOARCH) scripts/dist.sh $(VERSION) '$(LDFLAGS)'
	$(call campaign,^TestAReleaseArchiveNeedsNoGo$$)
