import java.util.Map;

import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.metadata.authorizer.StandardAuthorizer;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** A plugin for the end-to-end suite. Kafka looks for both of its classes on its own class path. */
public class HouseRules {
    public static class Authorizer extends StandardAuthorizer {
        @Override
        public void configure(Map<String, ?> settings) {
            super.configure(settings);
            System.out.println("The house rules authorize requests");
        }
    }

    /** Refuses the topic "forbidden", with a system property as its message. */
    public static class Policy implements CreateTopicPolicy {
        @Override
        public void validate(RequestMetadata request) {
            if (request.topic().equals("forbidden")) {
                throw new PolicyViolationException(System.getProperty("house.refusal"));
            }
        }

        @Override
        public void configure(Map<String, ?> settings) {}

        @Override
        public void close() {}
    }
}
