import { Stack } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { DefinitionBody, StateGraph, StateMachine, type IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { HOOKS_SUFFIX, stateMachineName } from '../workflows/job/index.ts';
import { hooksWorkflow, slotWorkflow } from '../workflows/machines/state-machine.ts';
import { grantStateMachine, type JobParts } from './grants.ts';
import { acknowledge } from './nag.ts';

/** Creates the job's state machines, and returns the one that runs its slots. */
export function createStateMachines(scope: Construct, job: JobParts): StateMachine {
  const { settings, run } = job;
  const { jobName } = settings;
  const stack = Stack.of(scope);
  const conditions = { StringEquals: { 'aws:SourceAccount': stack.account } };
  const role = new Role(scope, 'StateMachineRole', {
    assumedBy: new ServicePrincipal('states.amazonaws.com', { conditions }),
  });
  grantStateMachine(role, job);

  const create = (id: string, suffix: string, comment: string, { startState }: IChainable): StateMachine => {
    const definition = { Comment: comment, ...new StateGraph(startState, jobName).toGraphJson() };
    const stateMachine = new StateMachine(scope, id, {
      stateMachineName: stateMachineName(jobName) + suffix,
      // Given a graph, CDK would add its own broad grants to the role. Given text, it adds none.
      definitionBody: DefinitionBody.fromString(stack.toJsonString(definition)),
      role,
    });
    acknowledge(stateMachine, {
      SF1: 'Step Functions keeps the full history of a Standard workflow for 90 days. Logging it too is billed per store.',
      SF2: 'The ledger and the history time every store and state. Traces would be billed per store.',
    });
    return stateMachine;
  };
  // The construct cannot see whether the job has hooks, and a state machine costs nothing until it is started.
  create(
    'HooksMachine',
    HOOKS_SUFFIX,
    `Calls the hooks of ${jobName}`,
    hooksWorkflow(new Construct(scope, 'HookStates'), run),
  );
  return create('StateMachine', '', `Runs ${jobName} for the stores of one slot`, slotWorkflow(scope, job));
}
